// From steps of the schedule to tasks, and from finished tasks to the files that later steps can read.
// src/epiloom/planning/schedule.py says what a step's fields mean.
include { callOf; inParallel; namesIn; pathOf; readJson; storedJson } from './staging'

// The run with a task for each batch of this round's map steps, so that start-up is a small part of a task.
def mapping(run, round) {
    def steps = run.steps.findAll { step -> step.round == round && step.over && !fitsOneTask(run, step.group) }
    def tasks = steps.collectMany { step ->
        def batches = batched(units(run, step), limit(run, step))
        batches.withIndex().collect { names, index -> taskOf(run, [step], names, " ${index + 1}/${batches.size()}", false) }
    }
    return started(run, steps, tasks)
}

// The run with a task for each of this round's reduce steps, and for each small group that begins in it.
def reducing(run, round) {
    def groups = run.steps.findAll { step -> step.round == round }.collect { step ->
        fitsOneTask(run, step.group) ? run.steps.findAll { other -> other.group == step.group } : [step]
    }.unique()
    def tasks = groups.collect { steps ->
        def names = steps.collectMany { step -> units(run, step).collectMany { unit -> unit.names } }
        taskOf(run, steps, names, '', fitsOneTask(run, steps[0].group))
    }
    return started(run, groups.collectMany { steps -> steps }, tasks)
}

def started(run, steps, tasks) {
    return run + [steps: run.steps.findAll { step -> !steps.contains(step) }, begun: run.begun + steps.collect { step -> step.group }, tasks: tasks]
}

// The run with its tasks' files, once they have all ended; and nothing if one was lost.
def finished(runs, outputs) {
    return runs
        .combine(outputs.toList().map { rows -> [rows] })
        .filter { run, rows -> rows.size() == run.tasks.size() }
        .map { run, rows ->
            def folders = rows.toSorted { row -> row[0].name }.collect { row -> row[1] }
            def files = [:] + run.files
            inParallel(folders) { folder -> readJson(folder.resolve('index.json')) }.eachWithIndex { sizes, index ->
                sizes.each { name, size -> files.put(name, (files[name] ?: []) + [[folder: folders[index], size: size]]) }
            }
            run + [files: files]
        }
}

def fitsOneTask(run, group) {
    return !run.begun.contains(group) && run.steps.findAll { step -> step.group == group }.every { step ->
        def given = step.over ? [] : step.reads.collectMany { name -> namesIn(run, name) }.findAll { name -> run.addresses[name] }
        units(run, step).sum(0L) { unit -> unit.size } + sizeOf(run, given) <= limit(run, step)
    }
}

def limit(run, step) {
    // Who asks for a number of blocks gets a task for each.
    def megabytes = run.options.blocks && step.over == 'blocks' ? 0 : run.options.task_mb == null ? 1000 : run.options.task_mb
    return 1e6d * megabytes.toString().toDouble() / step.weight
}

// What a step maps over, in order: the names and the size of the files of each key.
def units(run, step) {
    def folders = step.over ? [step.over] + step.beside : []
    def byKey = folders.collectMany { folder -> namesIn(run, folder) }.groupBy { name -> keyOf(name) }
    def keys = folders.take(1).collectMany { folder -> namesIn(run, folder) }.collect { name -> keyOf(name) }.toSet().sort()
    if (step.intact) {
        return keys.groupBy { key -> run.files[byKey[key][0]][0].folder }.collect { folder, own ->
            [names: folders.collect { name -> [name, folder.resolve(name)] }, size: sizeOf(run, own.collectMany { key -> byKey[key] })]
        }
    }
    return keys.collect { key -> [names: byKey[key].collect { name -> [name, pathOf(run, name)] }, size: sizeOf(run, byKey[key])] }
}

// The units' names in batches of about `bytes`.
def batched(units, bytes) {
    def perBatch = Math.max(1d, bytes * units.size() / Math.max(1d, units.sum(0L) { unit -> unit.size } as double))
    def count = Math.max(1d, Math.ceil(units.size() / perBatch))
    return units.collate(Math.max(1, Math.ceil(units.size() / count) as int)).findAll().collect { some -> some.collectMany { unit -> unit.names } }
}

// [call, task.json, files]. `own` holds [name, path] for the files that these steps map over.
def taskOf(run, steps, own, batch, whole) {
    def read = steps.collectMany { step -> step.reads }.toSet().sort().collectMany { name -> wholeOf(run, name) }
    def wanted = read + own
    def present = wanted.findAll { pair -> pair[1] != null }
    def names = (present + wanted.findAll { pair -> pair[1] == null }).collect { pair -> pair[0] }
    def first = steps[0]
    def owner = first.engine ?: first.group
    def call = callOf(run.options, first.executable, owner) + [name: "${owner} ${steps.size() > 1 ? 'all' : first.name}${batch}".toString()]
    def task = [steps: steps, names: names, addresses: run.addresses.subMap(names), whole: whole]
    return [call, storedJson('task.json', task), present.collect { pair -> pair[1] }]
}

// [name, path] for a file. For a folder, the same for each task that wrote into it, which is quicker than for each file.
def wholeOf(run, name) {
    return namesIn(run, name).collectMany { inner ->
        def sources = inner == name ? run.files[inner].take(1) : run.files[inner]
        sources.collect { source -> source.folder ? [name, source.folder.resolve(name)] : [inner, source.path] }
    }.toSet().sort { pair -> pair.toString() }
}

def keyOf(name) {
    return name.tokenize('/').last().tokenize('.').first()
}

// Sizes are summed as longs throughout: an integer would wrap at 2 GB.
def sizeOf(run, names) {
    return names.sum(0L) { name -> run.files[name][0].size }
}
