"""What logs mean: runs, trainings, attempts, series and metrics.

This package is plain data and the rules about it. It opens no file and takes no lock.
"""
