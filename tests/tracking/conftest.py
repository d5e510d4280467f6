from tests.cli.conftest import here  # noqa: F401
