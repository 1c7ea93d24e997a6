include { PLAN; PLAN as LIST_FILES } from './processes/plan'
include { PLAN_ENGINE } from './processes/plan_engine'
include { filesOf; located; ownImages; plain; readJson; sizeOf; stageable; stepOf; stored; storedJson } from './staging'

// From options to what must run. The plans are stored by content, so an unchanged one reruns nothing.
workflow PLANNING {
    take:
    samples // as EPILOOM takes these two
    asked

    main:
    options = (asked instanceof Map ? channel.value(asked) : asked)
        .combine(samples.toList().map { rows -> [rows] })
        .map { values, rows -> withSheet([mirror: env('EPILOOM_MIRROR')] + plain(values), rows) }
    PLAN_ENGINE(
        options.flatMap { values ->
            enginesWithImages(values).collect { name -> [stepOf(values, 'plan', name)] + opened(values) }
        }
    )
    given = options.combine(PLAN_ENGINE.out.toList().map { jobs -> [jobs] })

    // Per-sample files tell their array, and so its manifest and mask, but only a first plan can say where they are.
    LIST_FILES(given.filter { row -> !row[0].matrix }.map { values, jobs -> planning(values, jobs, []) })
    withFiles = given.combine(LIST_FILES.out.map { row -> row[0] }).map { values, jobs, plan ->
        planning(values, jobs, firstFiles(plan))
    }
    PLAN(given.filter { row -> row[0].matrix ? true : false }.map { values, jobs -> planning(values, jobs, []) }.mix(withFiles))

    planned = options.combine(PLAN.out).map { values, plan, ingest, jobs ->
        [
            options: values,
            plan: stored('plan.json', plan.getText('UTF-8')),
            ingest: stored('ingest.json', ingest.getText('UTF-8')),
            files: filesOf(readJson(plan).files, ''),
            jobs: jobs.collect { job -> routed(values, job) }
        ]
    }

    emit:
    planned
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

// The options, and the files that planning looks into.
def opened(options) {
    def files = options.subMap(['input', 'manifest', 'matrix']).findAll { entry -> entry.value }
    return [storedJson('options.json', options), filesOf(files, '')]
}

def planning(options, jobs, first) {
    def copies = first.collect { address -> stageable(located(address)) }
    return [stepOf(options, 'plan', 'plan')] + opened(options) + [jobs, storedJson('first.json', first), copies]
}

def firstFiles(plan) {
    def addresses = readJson(plan).sample_files.sort().values().stream()
    return addresses.filter { address -> sizeOf(address) != null }.limit(3).toList()
}

def executables() {
    return ['finder': 'regions', 'region-test': 'dmr', 'segmenter': 'segment', 'screen': 'screen']
}

def enginesWithImages(options) {
    def names = ownImages(options).keySet().toList() - ['plan', 'ingest', 'report'] - executables().values()
    names.findAll { name -> !(name ==~ /\w[\w.]*/) }.each { name -> error("--images.${name} is not an engine's name.") }
    return names
}

// [step, job.json, files]: an engine's kind, not its name, decides where it goes.
def routed(options, path) {
    def job = readJson(path)
    def route = [surveys: job.surveys, regions: job.needs.regions, stored: job.files.containsKey(job.stores)]
    def step = stepOf(options, executables()[job.kind], job.name) + route
    return [step, stored('job.json', path.getText('UTF-8')), filesOf(job.files, "${job.name}.")]
}
