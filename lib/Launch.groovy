/** What is said before any task starts, and after one has refused its input. */
class Launch {

    static final Map CLOUDS = [
        awsbatch: [scheme: 's3', needs: ['queue', 'cloud_region', 'aws_cli']],
        googlebatch: [scheme: 'gs', needs: ['cloud_project', 'cloud_region']],
        azurebatch: [scheme: 'az', needs: ['azure_batch', 'azure_storage', 'cloud_region']],
    ]
    static final List OWN_IMAGES = ['plan', 'ingest', 'regions', 'dmr', 'segment', 'screen', 'report']

    /** What a profile lacks. The analysis's own options are checked by epiloom-plan. */
    static List<String> problems(Map given, String profile, String workDir) {
        def found = []
        def local = given.registry == 'localhost' && !(given.images instanceof Map && given.images.keySet().containsAll(OWN_IMAGES))
        if (local && 'apptainer' in profile.tokenize(',')) {
            found << "-profile apptainer needs --registry, since it cannot see Docker's or podman's images. Push them there first."
        }
        CLOUDS.subMap(profile.tokenize(',')).each { name, cloud ->
            def needs = cloud.needs.findAll { !given[it] }
            if (local || name == 'azurebatch' && given.registry == 'localhost') { // Azure logs in by the registry's name
                needs << 'registry'
            }
            found += needs.collect { "-profile ${name} needs --${it}." }
            if (!workDir.startsWith("${cloud.scheme}://")) {
                found << "-profile ${name} needs -work-dir ${cloud.scheme}://BUCKET/FOLDER."
            }
        }
        if (!(given.task_mb.toString() ==~ /\d+(\.\d+)?/)) {
            found << '--task_mb must be a number of megabytes.'
        }
        return found*.toString()
    }

    static String help(Map schema) {
        def lines = ['Usage: nextflow run . [-profile docker] --input samples.csv --genome hg19 --engines A,B [options]']
        return (lines + schema['$defs'].values().collectMany { section(it) }).join('\n')
    }

    private static List section(Map group) {
        return ['', group.title] + group.properties.collectMany { name, option ->
            def note = name in group.required ? ' [required]' : option.containsKey('default') ? " [default: ${option.default}]" : ''
            ["  --${name} ${option.enum?.join('|') ?: ''}", "        ${option.description}${note}"]
        }
    }

    /** The sentences of a task that exited with "bad input", without what else it printed. */
    static String complaints(String stderr) {
        def lines = (stderr ?: '').readLines()
        return (lines.dropWhile { !it.startsWith('Error: ') } ?: lines).collect { it - ~/^Error: / }.join('\n')
    }
}
