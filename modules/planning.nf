include { PLAN } from './processes/plan'
include { PLAN_ENGINE } from './processes/plan_engine'
include { filesOf; ownImages; readJson; stepOf; stored; storedJson } from './staging'

// From options to what must run. The plans are stored by content, so an unchanged one reruns nothing.
workflow PLANNING {
    take:
    options

    main:
    given = options.map { values ->
        def opened = values.subMap(['input', 'manifest', 'matrix']).findAll { entry -> entry.value }
        [values, storedJson('options.json', values), filesOf(opened, '')]
    }

    PLAN_ENGINE(
        given.flatMap { values, json, files ->
            enginesWithImages(values).collect { name -> [stepOf(values, 'plan', name), json, files] }
        }
    )
    elsewhere = PLAN_ENGINE.out.toList().map { jobs -> [jobs] }
    PLAN(given.combine(elsewhere).map { values, json, files, jobs -> [stepOf(values, 'plan', 'plan'), json, files, jobs] })

    planned = options.combine(PLAN.out).map { values, plan, ingest, jobs ->
        def ordered = (jobs instanceof Path ? [jobs] : jobs).toSorted { job -> job.name }
        [
            options: values,
            plan: stored('plan.json', plan.getText('UTF-8')),
            ingest: stored('ingest.json', ingest.getText('UTF-8')),
            files: filesOf(readJson(plan).files, ''),
            jobs: ordered.collect { job -> routed(values, job) }
        ]
    }

    emit:
    planned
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
