// Simulate a cohort with known truth.
process DEMO {
    label 'epiloom_small'
    container "${call.image}"

    input:
    val call

    output:
    tuple path('demo.json'), path('demo')

    script:
    """
    epiloom-plan --pipeline ${call.version} --threads ${task.cpus} demo
    """

    stub:
    """
    mkdir demo && echo '{}' > demo.json
    """
}
