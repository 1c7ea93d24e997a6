#!/usr/bin/env nextflow

include { ANALYSIS } from './modules/analysis'
include { PLANNING } from './modules/planning'
include { DEMO } from './modules/processes/demo'
include { callOf; located; readJson } from './modules/staging'

workflow {
    given = [:] + params
    if (given.help.toString() == 'true') {
        println(Launch.help(readJson(projectDir.resolve('nextflow_schema.json'))))
    }
    else {
        problems = Launch.problems(given, workflow.profile, workflow.workDir.toUriString())
        if (problems) {
            error(problems.join('\n'))
        }
        options = channel.value(given)
        if (given.demo.toString() == 'true') {
            options = DEMO(callOf(given, 'plan', 'demo')).map { json, folder -> demoOptions(json, folder) + given }
        }
        outdir = located(given.outdir)
        planned = PLANNING(channel.empty(), options).map { plan ->
            def problem = Publish.check(outdir, plan.outputs)
            problem ? error(problem) : plan
        }
        closing = []
        stub = workflow.stubRun // whose empty files must not set real results aside
        ANALYSIS(planned).filter { _results -> !stub }.subscribe { files, index ->
            def problem = Publish.replace(files, outdir, workflow.sessionId.toString())
            if (problem) {
                error(problem)
            }
            closing.addAll(index.summary + ["Report: ${outdir.resolve('report.html').toUriString()}"])
        }
        run = workflow
        workflow.onComplete = {
            // Nextflow buries a task's own words in its account of the failure, so they come again, last.
            run.exitStatus == 2 ? log.error(Launch.complaints(run.errorMessage)) : closing.each { line -> log.info(line) }
        }
    }
}

def demoOptions(json, folder) {
    return readJson(json).collectEntries { option, value ->
        [option, value.toString().startsWith('demo/') ? folder.parent.resolve(value) : value]
    }
}
