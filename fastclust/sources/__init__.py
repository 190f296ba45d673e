"""Where rows live, how kernels read them, and the checks that they pass first."""
