include { PLAN; PLAN as LIST_FILES } from './processes/plan'
include { PLAN_ENGINE } from './processes/plan_engine'
include { callOf; found; inParallel; missing; ownImages; plain; readJson; stored; storedJson } from './staging'

// From options to a run, which is a map: its `options`, the `steps` still to do, the groups of steps that have `begun`,
// its `files` by name, the `addresses` of those that are the user's, and the names of its `outputs`.
workflow PLANNING {
    take:
    samples // as EPILOOM takes these two
    asked

    main:
    options = (asked instanceof Map ? channel.value(asked) : asked)
        .combine(samples.toList().map { rows -> [rows] })
        .map { values, rows ->
            def whole = withSheet([mirror: env('EPILOOM_MIRROR')] + plain(values), rows)
            def problem = missing(opened(whole)) // raised here, since Nextflow garbles an error in a function
            problem ? error(problem) : whole
        }
    PLAN_ENGINE(
        options.flatMap { values -> enginesWithImages(values).collect { name -> planning(values, name) } }
    )
    given = options.combine(PLAN_ENGINE.out.toList().map { jobs -> [jobs] })

    // Per-sample files tell their array, and so its manifest and mask, but only a first plan can say where they are.
    LIST_FILES(given.filter { row -> !row[0].matrix }.map { values, jobs -> planningAll(values, jobs, []) })
    withFiles = given.combine(LIST_FILES.out).map { values, jobs, schedule -> planningAll(values, jobs, firstFiles(schedule)) }
    PLAN(given.filter { row -> row[0].matrix ? true : false }.map { values, jobs -> planningAll(values, jobs, []) }.mix(withFiles))

    planned = options.combine(PLAN.out).map { values, json ->
        def schedule = readJson(json)
        def inputs = inParallel(schedule.inputs) { input -> found(input) }
        def problem = missing(inputs)
        problem ? error(problem) : runOf(values, schedule, inputs)
    }

    emit:
    planned
}

// The plan's records are stored by content, so an unchanged one reruns nothing.
def runOf(options, schedule, inputs) {
    def records = schedule.records + ['launch.json': groovy.json.JsonOutput.toJson(launchOf(options, schedule.steps))]
    def files = records.collectEntries { name, text -> [name, [[path: stored('record.json', text), size: 0]]] }
    return [
        options: options,
        steps: schedule.steps,
        begun: [],
        files: files + inputs.collectEntries { input -> [input.name, [input.subMap(['path', 'size'])]] },
        addresses: inputs.collectEntries { input -> [input.name, input.address] },
        outputs: schedule.outputs,
    ]
}

// What only Nextflow knows. A cloud executor runs containers without naming an engine, and works in a bucket.
def launchOf(options, steps) {
    def calls = [callOf(options, 'plan', 'plan')] + steps.collect { step -> callOf(options, step.executable, step.engine ?: step.executable) }
    def contained = workflow.containerEngine || workflow.workDir.scheme != 'file'
    return [nextflow: workflow.nextflow.version.toString(), images: contained ? calls.collectEntries { call -> [call.name, call.image] } : [:]]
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

def csvLine(values) {
    return values.collect { cell -> '"' + (cell == null ? '' : cell.toString()).replace('"', '""') + '"' }.join(',') + '\n'
}

// The files that planning looks into.
def opened(options) {
    return ['input', 'manifest', 'matrix'].findAll { name -> options[name] }.collect { name -> found([what: "--${name}", address: options[name]]) }
}

def planning(options, name) {
    return [callOf(options, 'plan', name), storedJson('options.json', options), opened(options).collect { input -> input.path }]
}

def planningAll(options, jobs, first) {
    return planning(options, 'plan') + [jobs, storedJson('first.json', first.collect { input -> input.address }), first.collect { input -> input.path }]
}

def firstFiles(schedule) {
    def own = readJson(schedule).inputs.findAll { input -> input.name ==~ /calls\/\d+\./ }
    return own.stream().map { input -> found(input) }.filter { input -> input.path != null }.limit(3).toList()
}

def enginesWithImages(options) {
    def names = ownImages(options).keySet().toList() - ['plan', 'ingest', 'regions', 'dmr', 'segment', 'screen', 'report']
    names.findAll { name -> !(name ==~ /\w[\w.]*/) }.each { name -> error("--images.${name} is not an engine's name.") }
    return names
}
