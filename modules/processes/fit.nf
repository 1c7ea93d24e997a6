// Fit a batch of blocks.
process FIT {
    tag "${step.name} ${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('job.json'), path('files/?'), path('cohort.json'),
        val(batch), path('blocks/*'), path('regions'), path('learned.zip')

    output:
    tuple val(step), val(batch), path('out')

    script:
    """
    epiloom-${step.executable} --pipeline ${step.version} --threads ${task.cpus} fit
    """
}
