"""The provider model as a service, with a clock and replies that its user controls."""
