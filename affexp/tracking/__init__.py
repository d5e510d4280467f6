"""Log run folders to MLflow."""

import os

# MLflow reads these on import. The user's own values win.
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # Its errors reach us as exceptions, and its log would add a traceback.
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",
    # The printed address of a run would hold the server's password.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # By default each call to a server that is down takes four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}
for _name, _value in _ENVIRONMENT.items():
    os.environ.setdefault(_name, _value)
