"""The real TensorBoard, fed by eventio's reader. No other part imports TensorBoard."""
