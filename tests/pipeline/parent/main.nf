// An institution's pipeline in miniature: it makes per-sample files, hands them to Epiloom, and uses the results.
include { EPILOOM } from '../../../modules/epiloom'

process CALL {
    input:
    tuple val(meta), path('reads.gz')

    output:
    tuple val(meta), path('calls.cov.gz')

    script:
    """
    cp reads.gz calls.cov.gz
    """
}

workflow {
    sheet = file(params.sheet)
    reads = channel.of(sheet).splitCsv(header: true).map { row ->
        [[id: row.sample, group: row.group, subject: row.subject, depth: row.depth], sheet.resolveSibling(row.file)]
    }
    options = [genome: 'hg38', engines: 'methylseg,remedy', phenotype: 'group', baseline: 'control', subject: 'none']
    EPILOOM(CALL(reads), options + [methylseg: [model: file(params.model)]])

    EPILOOM.out.tables.map { engine, table -> ['table', engine, table.toString()] }
        .mix(EPILOOM.out.records.map { meta, json -> ['record', meta, json.toString()] })
        .mix(EPILOOM.out.report.map { report -> ['report', report.toString()] })
        .view { row -> groovy.json.JsonOutput.toJson(row) }
}
