"""The one reader of OpenQASM 2 and 3. A submitted circuit is data: it reads no file, runs no
code, and is refused before it can expand past its limits."""
