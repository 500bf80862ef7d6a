from tests.service.conftest import agent, model, module_judge, server

__all__ = ["agent", "model", "module_judge", "server"]
