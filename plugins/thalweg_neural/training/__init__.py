"""The one trainer of networks, behind `train`, `forecast` and the estimators."""
