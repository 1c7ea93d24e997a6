// How options and files reach a task: as staged files, never as words of a shell command.

def version() {
    return '0.3.1'
}

def snake(name) {
    return name.toString().replaceAll(/(?<=[a-z0-9])(?=[A-Z])|-/, '_').toLowerCase()
}

def ownImages(options) {
    return (options.images instanceof Map ? options.images : [:]).collectEntries { name, image ->
        [snake(name), image.toString()]
    }
}

// What a process needs to know to start an executable.
def callOf(options, executable, name) {
    def own = ownImages(options)
    def image = own[snake(name)] ?: own[executable]
        ?: "${options.registry ?: 'localhost'}/epiloom-${executable}:${options.tag ?: version()}"
    return [name: name, executable: executable, image: image.toString(), version: version()]
}

def readJson(path) {
    return new groovy.json.JsonSlurperClassic().parseText(path.getText('UTF-8'))
}

// Numbers and booleans keep their types: Python needs them to tell what was typed.
def plain(value) {
    if (value instanceof Map) {
        return value.collectEntries { key, inner -> [key.toString(), plain(inner)] }
    }
    if (value instanceof Collection) {
        return value.collect { inner -> plain(inner) }
    }
    if (value instanceof Path) {
        return value.toUriString()
    }
    return value == null || value instanceof Number || value instanceof Boolean ? value : value.toString()
}

// A file with this content and no other, ever: tasks that take it rerun only when the content changes.
def stored(name, text) {
    def path = workflow.workDir.resolve("epiloom/${text.sha256().take(32)}/${name}")
    def content = text.getBytes('UTF-8')
    if (!path.exists() || path.size() != content.length) {
        path.parent.mkdirs()
        path.setBytes(content)
    }
    return path
}

def storedJson(name, value) {
    return stored(name, groovy.json.JsonOutput.toJson(plain(value)))
}

def located(address) {
    return file(atHome(address.toString()), glob: false)
}

// A leading `~` or `~name/` as a shell expands it. Nextflow would take it for a folder's name.
def atHome(address) {
    def first = address.takeWhile { letter -> letter != '/' }
    if (first == '~') {
        return env('HOME') + address.drop(1)
    }
    def named = first != address && first ==~ /~[\w.-]+/
    return named ? ['bash', '-c', 'printf %s ' + first].execute().text + address.drop(first.size()) : address
}

// Nextflow writes a staged path into a shell script without quoting `$` and the like, so such a file goes as a copy.
def stageable(path) {
    if (path.toUriString() ==~ /(\w+:\/\/[\w.:@-]*)?[\w\/ .,+=@%-]*/) {
        return path
    }
    def identity = "${path.toUriString()} ${path.size()} ${path.lastModified()}".toString()
    def copy = workflow.workDir.resolve("epiloom/${identity.sha256().take(32)}/copy")
    if (!copy.exists() || copy.size() != path.size()) {
        copy.parent.mkdirs()
        path.copyTo(copy)
    }
    return copy
}

// `collect`, for work that mostly waits: on an object store, every question about a file is a request.
def inParallel(items, work) {
    def pool = java.util.concurrent.Executors.newFixedThreadPool(32)
    def futures = items.collect { item -> java.util.concurrent.CompletableFuture.supplyAsync({ -> work.call(item) }, pool) }
    pool.shutdown()
    return futures.collect { future -> future.join() }
}

// A user's file with its `path` and `size`, if it exists. Failing its address, one file may match one of its patterns.
def found(input) {
    def path = located(input.address)
    if (!path.exists()) {
        def patterns = (input.alternatives ?: []).stream()
        path = patterns.map { pattern -> files(atHome(pattern)) }.filter { paths -> paths.size() == 1 }.findFirst().orElse([])[0]
        input = input + [address: path?.toUriString() ?: input.address]
    }
    return input + (path != null && !path.isDirectory() ? [path: stageable(path), size: path.size()] : [size: 0])
}

// In words, for those that are not there and must be.
def missing(inputs) {
    def lacking = inputs.findAll { input -> input.path == null && !input.optional }
    return lacking.take(20).collect { input -> "${input.what}: there is no file ${input.address}." }.join('\n')
}

// The name itself if it is a file of the run's, and otherwise those below it.
def namesIn(run, folder) {
    def prefix = folder + '/'
    return run.files.containsKey(folder) ? [folder] : run.files.keySet().findAll { name -> name.startsWith(prefix) }.sort()
}

def pathOf(run, name) {
    return run.files[name][0].folder?.resolve(name) ?: run.files[name][0].path
}
