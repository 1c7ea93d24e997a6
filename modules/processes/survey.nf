// Collect from a batch of blocks what an engine's priors need.
process SURVEY {
    tag "${step.name} ${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('job.json'), path('files/?'), path('cohort.json'),
        val(batch), path('blocks/*'), path('regions')

    output:
    tuple val(step), val(batch), path('out')

    script:
    """
    epiloom-${step.executable} --pipeline ${step.version} --threads ${task.cpus} survey
    """
}
