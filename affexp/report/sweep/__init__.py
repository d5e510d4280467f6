"""A sweep's jobs side by side: its tables, answers, figures and page."""
