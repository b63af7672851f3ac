"""What is shown to the eye: the web page's files, pictures of pages, and reports."""
