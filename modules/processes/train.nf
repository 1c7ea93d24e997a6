// Build a segmenter's model or a screen's reference, or accept the stored one.
process TRAIN {
    tag "${step.name}"
    label 'epiloom_genome'
    container "${step.image}"

    input:
    tuple val(step), path('job.json'), path('files/?'), path('cohort.json'),
        path('parts/?'), path('learned.zip')

    output:
    tuple val(step), path('trained')

    script:
    """
    epiloom-${step.executable} --pipeline ${step.version} --threads ${task.cpus} train
    """
}
