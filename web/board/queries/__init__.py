"""The reads behind the board and /metrics. None costs more as history grows."""
