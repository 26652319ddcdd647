"""The `qverify` command, with one module for each verb, imported on demand."""
