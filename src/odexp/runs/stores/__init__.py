"""Write to MLflow and Optuna, read from them, and serve their dashboards."""
