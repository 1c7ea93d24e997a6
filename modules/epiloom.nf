include { ANALYSIS } from './analysis'
include { PLANNING } from './planning'
include { inParallel } from './staging'

// The whole analysis, for another pipeline. It reads no `params` and publishes nothing.
workflow EPILOOM {
    take:
    samples // [meta, file]: `meta.id` names the sample, and its other keys are the sheet's columns
    options // a map, or a value channel of one: the command line's options, with an engine's nested under its name

    main:
    collected = ANALYSIS(PLANNING(samples, options)).map { files, index -> [inOneFolder(files), index] }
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

// Named by the run's record, which comes last. So a resumed run finds it whole, and later tasks stay cached.
def inOneFolder(files) {
    def record = 'run.json'
    def folder = workflow.workDir.resolve("epiloom/${files[record].getText('UTF-8').sha256().take(32)}/results")
    if (!folder.resolve(record).exists()) {
        inParallel(files.keySet() - record) { name -> linkOrCopy(files[name], folder.resolve(name)) }
        linkOrCopy(files[record], folder.resolve(record))
    }
    return folder
}

// An object store has no links, and a container's file may be another user's.
def linkOrCopy(source, target) {
    target.parent.mkdirs()
    try {
        java.nio.file.Files.createLink(target, source)
    }
    catch (Exception _refused) {
        source.copyTo(target)
    }
}
