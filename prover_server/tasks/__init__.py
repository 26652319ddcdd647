"""The kinds of job: each turns a request into circuits, and their shots into a reply."""
