"""The sandbox, on a real host and with real tool calls. All secrets are planted fakes."""
