// Take a batch of samples' share of a segmenter's training rows.
process POOL {
    tag "${step.name} ${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('job.json'), path('files/?'), path('cohort.json'),
        val(batch), path('samples/*')

    output:
    tuple val(step), val(batch), path('out')

    script:
    """
    epiloom-segment --pipeline ${step.version} --threads ${task.cpus} pool
    """
}
