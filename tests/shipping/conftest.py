from tests.service.conftest import agent, model, server

__all__ = ["agent", "model", "server"]
