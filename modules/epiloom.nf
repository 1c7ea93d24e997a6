include { ENGINES } from './engines'
include { INGEST } from './ingest'
include { PLANNING } from './planning'
include { REPORT } from './processes/report'
include { plain; readJson; stepOf; stored; storedJson } from './staging'

// The whole analysis, for this pipeline or another. It reads no `params` and publishes nothing.
workflow EPILOOM {
    take:
    samples // [meta, file]: `meta.id` names the sample, and its other keys are the sheet's columns
    options // a map, or a value channel of one: the command line's options, with an engine's nested under its name

    main:
    given = (options instanceof Map ? channel.value(options) : options)
        .combine(samples.toList().map { rows -> [rows] })
        .map { values, rows -> withSheet([mirror: System.getenv('EPILOOM_MIRROR')] + plain(values), rows) }
    planned = PLANNING(given)
    INGEST(planned)
    engines = planned.flatMap { run -> run.jobs }.combine(INGEST.out.cohort)
    ENGINES(engines, INGEST.out.blocks, INGEST.out.samples, INGEST.out.targets, INGEST.out.annotation)

    REPORT(
        planned
            .combine(INGEST.out.cohort)
            .combine(INGEST.out.qc)
            .combine(ENGINES.out.finished.toList().map { rows -> [rows.collectEntries()] })
            .combine(ENGINES.out.folders.toList().map { paths -> [paths.toSorted { path -> path.toString() }] })
            .flatMap { run, cohort, qc, finished, folders -> reporting(run, cohort, qc, finished, folders) }
    )
    collected = REPORT.out.map { folder, index -> [folder, readJson(index)] }
    tables = collected.flatMap { folder, index -> index.tables.collect { row -> [row.engine, folder.resolve(row.file)] } }
    records = collected.flatMap { folder, index ->
        index.records.collect { row -> [[id: row.sample, engine: row.engine], folder.resolve(row.file)] }
    }
    report = collected.map { row -> row[0].resolve('report.html') }
    results = collected.map { folder, index -> [folder, index.summary] }

    emit:
    tables // [engine, file]
    records // [[id: sample, engine: name], JSON file]
    report
    results // [folder, the summary's lines]
}

// The channel's samples, written as the sheet. With a matrix, their files are `[]`.
def withSheet(options, samples) {
    if (!samples) {
        return options
    }
    if (options.input) {
        error('Give Epiloom its samples in the channel or in the option `input`, not in both.')
    }
    def rows = samples.collect { meta, path ->
        plain([sample: meta.id] + meta.findAll { entry -> entry.key != 'id' } + (path instanceof Path ? [file: path] : [:]))
    }
    def columns = rows.collectMany { row -> row.keySet() }.unique().sort()
    def lines = rows.collect { row -> csvLine(columns.collect { column -> row[column] }) }.sort()
    return options + [input: stored('samples.csv', csvLine(columns) + lines.join('')).toUriString()]
}

def csvLine(cells) {
    return cells.collect { cell -> '"' + (cell == null ? '' : cell.toString()).replace('"', '""') + '"' }.join(',') + '\n'
}

// The input of REPORT, or nothing unless every engine has finished.
def reporting(run, cohort, qc, finished, folders) {
    def finder = run.jobs.findAll { job -> job[0].executable == 'regions' }
    def results = (run.jobs - finder).collect { job -> finished[job[0]] }
    def steps = ['plan', 'ingest', 'report'].collect { name -> stepOf(run.options, name, name) }
    def images = (steps + run.jobs.collect { job -> job[0] }).collectEntries { step -> [step.name, step.image] }
    def launch = [nextflow: workflow.nextflow.version.toString(), images: inContainers() ? images : [:]]
    def row = [steps.last(), storedJson('launch.json', launch), run.plan, finder.collect { job -> job[1] }]
    return null in results ? [] : [row + [cohort, qc, results, folders]]
}

// A cloud executor runs containers without naming an engine, and works in a bucket.
def inContainers() {
    return workflow.containerEngine || workflow.workDir.scheme != 'file'
}
