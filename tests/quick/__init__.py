"""The quick tier: the real jobs, on fakeredis and a stand-in host, by a clock that the test moves."""
