"""The harness: runs sessions through a target and judges what it forwarded."""
