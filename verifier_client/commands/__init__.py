"""One module for each `qverify` verb, imported on demand."""
