"""`qverify bench`: how wide a function each device can learn, with an answer that is checked."""
