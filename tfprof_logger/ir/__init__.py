"""The form that every model is read into: functions, ops, tensors and dimensions."""
