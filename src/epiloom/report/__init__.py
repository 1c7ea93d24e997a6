"""The report and the per-sample pages: sections of data in, self-contained HTML out."""
