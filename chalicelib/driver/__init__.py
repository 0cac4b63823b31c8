"""The Lambda functions that join the engine to the store, the cloud and Step Functions."""
