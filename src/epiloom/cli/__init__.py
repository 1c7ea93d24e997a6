"""The executables that Nextflow calls: the steps, applied to the files staged in a task's folder.

No option or name that a user typed passes through a shell. A task finds its inputs under fixed names:

    options.json            the pipeline's options, with their types
    plan.json, cohort.json  what the plan and ingest steps wrote
    job.json                the engine's part in the run
    files/1, files/2 ...    users' files, in the order of their options' names
    blocks/, samples/       this task's batch
    parts/1, parts/2 ...    the `out` folders of the previous round's tasks
"""
