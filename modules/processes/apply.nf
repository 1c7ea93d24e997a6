// Segment or score a batch of samples.
process APPLY {
    tag "${step.name} ${batch.number}/${batch.of}"
    label 'epiloom_batch'
    container "${step.image}"

    input:
    tuple val(step), path('job.json'), path('files/?'), path('cohort.json'),
        path('trained'), val(batch), path('samples/*')

    output:
    tuple val(step), val(batch), path('out'), emit: rows
    tuple path('results'), path('checksums.json'), emit: results

    script:
    """
    epiloom-${step.executable} --pipeline ${step.version} --threads ${task.cpus} apply
    """
}
