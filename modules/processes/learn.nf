// Learn an engine's priors from the whole genome.
process LEARN {
    tag "${step.name}"
    label 'epiloom_genome'
    container "${step.image}"

    input:
    tuple val(step), path('job.json'), path('files/?'), path('cohort.json'),
        path('parts/?')

    output:
    tuple val(step), path('learned.zip')

    script:
    """
    epiloom-${step.executable} --pipeline ${step.version} --threads ${task.cpus} learn
    """
}
