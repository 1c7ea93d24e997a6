include { ENGINES } from './engines'
include { INGEST } from './ingest'
include { REPORT } from './processes/report'
include { readJson; stepOf; storedJson } from './staging'

// The whole analysis, from what PLANNING gives. Each result stays in the folder of the task that wrote it.
workflow ANALYSIS {
    take:
    planned

    main:
    INGEST(planned)
    engines = planned.flatMap { run -> run.jobs }.combine(INGEST.out.cohort)
    ENGINES(engines, INGEST.out.blocks, INGEST.out.samples, INGEST.out.targets, INGEST.out.annotation)

    parts = ENGINES.out.folders.toList().map { rows -> [rows.toSorted { row -> row[0].toString() }] }
    REPORT(
        planned
            .combine(INGEST.out.cohort)
            .combine(INGEST.out.qc)
            .combine(ENGINES.out.finished.toList().map { rows -> [rows.collectEntries()] })
            .combine(parts.map { row -> [row[0].collect { part -> part[1] }] })
            .combine(ENGINES.out.finder.map { files -> [files] })
            .flatMap { run, cohort, qc, finished, checksums, finder -> reporting(run, cohort, qc, finished, checksums, finder) }
    )
    results = REPORT.out.combine(parts).map { own, json, rows ->
        def index = readJson(json)
        def files = [:]
        (rows.collect { row -> row[0] } + [own]).eachWithIndex { folder, number ->
            index.folders[number].each { name -> files.put(name, folder.resolve(name)) }
        }
        [files, index]
    }

    emit:
    results // [each result's file by its name in the output folder, REPORT's index]
}

// The input of REPORT, or nothing unless every engine has finished.
def reporting(run, cohort, qc, finished, checksums, finder) {
    def results = run.jobs.findAll { job -> job[0].executable != 'regions' }.collect { job -> finished[job[0]] }
    def steps = ['plan', 'ingest', 'report'].collect { name -> stepOf(run.options, name, name) }
    def images = (steps + run.jobs.collect { job -> job[0] }).collectEntries { step -> [step.name, step.image] }
    def launch = [nextflow: workflow.nextflow.version.toString(), images: inContainers() ? images : [:]]
    def row = [steps.last(), storedJson('launch.json', launch), run.plan, finder]
    return null in results ? [] : [row + [cohort, qc, results, checksums]]
}

// A cloud executor runs containers without naming an engine, and works in a bucket.
def inContainers() {
    return workflow.containerEngine || workflow.workDir.scheme != 'file'
}
