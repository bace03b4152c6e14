from tests.gating.rig import project

__all__ = ["project"]
