import groovy.json.JsonException
import groovy.json.JsonSlurperClassic
import java.nio.file.Files
import java.nio.file.Path
import java.time.ZoneOffset
import java.time.ZonedDateTime
import java.time.format.DateTimeFormatter
import java.util.concurrent.Callable
import java.util.concurrent.Executors

/**
 * Results appear whole or not at all. Only the files that an earlier run lists are set aside, and none is overwritten,
 * as in src/epiloom/publish.py. `publishDir` would mix the runs. This works on object stores too.
 */
class Publish {

    static final String RECORD = 'run.json' // the last file in and the first out
    static final String MOVING = '.moving.json' // the record's name while its files move, so that they are known as ours after a crash
    static final String EARLIER = '.earlier'
    static final int NAMED = 5 // files named in one error
    static final int TRANSFERS = 32
    static final long MAX_COPIED = 1_000_000_000 // bytes; a biobank's results take longer to copy than to compute
    static final DateTimeFormatter STAMP = DateTimeFormatter.ofPattern("yyyy-MM-dd'T'HHmmss.SSSSSS")

    /** What is wrong if a user's file lies at or below any of these names. Hidden ones, as file browsers leave, can stay. */
    static String check(Path outdir, List<String> outputs) {
        def old = earlierFiles(outdir)
        def clashes = filesIn(outdir, outputs + [RECORD, MOVING]).findAll { it !in old && !it.contains('/.') }
        def earlier = outdir.resolve(EARLIER)
        return refusal(outdir, clashes + (present(earlier) && !earlier.isDirectory() ? [EARLIER] : []))
    }

    /** `files` holds each result by its name in `outdir`. Returns what is wrong, if nothing could be published. */
    static String replace(Map<String, Path> files, Path outdir, String session) {
        def (record, moving) = [outdir.resolve(RECORD), outdir.resolve(MOVING)]
        def names = files.keySet().toList() - RECORD
        if (record.exists() && record.text == files[RECORD].text && same(files, outdir)) {
            return null
        }
        // In an object store a move is a copy, so a folder to wait in would only double the work.
        def local = outdir.scheme == 'file'
        def ready = outdir.resolve(".unfinished-${session}")
        if (local) {
            ready.deleteDir() // left by a run that was killed
            copy(files, names, ready)
        }
        def old = earlierFiles(outdir)
        def wanted = files.keySet() + MOVING
        def clashes = filesIn(outdir, tops(wanted)).findAll { it in wanted && it !in old } // made meanwhile
        if (clashes) {
            ready.deleteDir()
            return refusal(outdir, clashes)
        }
        if (old) {
            def earlier = outdir.resolve(EARLIER).resolve(STAMP.format(ZonedDateTime.now(ZoneOffset.UTC)))
            if (RECORD in old) {
                record.moveTo(moving)
            }
            move(old.findAll { it !in [RECORD, MOVING] }, outdir, earlier)
            moving.moveTo(prepared(earlier.resolve(RECORD)))
        }
        files[RECORD].copyTo(prepared(moving))
        if (local) {
            move(names, ready, outdir)
            ready.deleteDir()
            moving.moveTo(record)
        }
        else {
            copy(files, names, outdir)
            files[RECORD].copyTo(record)
            moving.delete()
        }
        return null
    }

    private static String refusal(Path outdir, Collection<String> names) {
        def shown = names.toSorted().take(NAMED).join(', ') + (names.size() > NAMED ? " and ${names.size() - NAMED} more" : '')
        return names ? "Files that no earlier run lists are in the way in ${outdir.toUriString()}: ${shown}. " +
            'Move them, or choose another --outdir.' : null
    }

    private static void copy(Map<String, Path> files, List<String> names, Path folder) {
        def local = [folder, files[RECORD]].every { it.scheme == 'file' }
        def large = local && inParallel(names) { files[it].size() }.sum(0L) > MAX_COPIED
        inParallel(names) { name ->
            def target = prepared(folder.resolve(name))
            if (!(large && linked(files[name], target))) {
                files[name].copyTo(target)
            }
        }
    }

    /** Read-only, since an edit would also change the task's file, which a resumed run publishes again. */
    private static boolean linked(Path source, Path target) {
        try {
            Files.createLink(target, source)
        }
        catch (IOException | UnsupportedOperationException ignored) {
            return false // another disk, or another user's file
        }
        target.toFile().setReadOnly()
        return true
    }

    /** An earlier run's record, and those of its outputs that are still there. Anything else is the user's. */
    private static Set<String> earlierFiles(Path outdir) {
        def records = [RECORD, MOVING].collectEntries { [it, listed(outdir.resolve(it))] }.findAll { it.value != null }
        def names = records.values().flatten() as Set
        return filesIn(outdir, tops(names)).findAll { it in names } + records.keySet()
    }

    /** Null unless Epiloom wrote this file: other programs use the name too. */
    private static Set<String> listed(Path record) {
        try {
            def parsed = record.isFile() ? new JsonSlurperClassic().parseText(record.getText('UTF-8')) : null
            def ours = parsed instanceof Map && parsed.versions instanceof Map && parsed.versions.containsKey('epiloom')
            return ours && parsed.outputs instanceof Map ? parsed.outputs.keySet() : null
        }
        catch (JsonException | IllegalArgumentException ignored) {
            return null
        }
    }

    private static Set<String> tops(Collection<String> files) {
        return (files.collect { it.split('/', 2)[0] } as Set) - ['', '.', '..']
    }

    /** The files at or below these entries of `folder`. A link counts as a file, and is never followed. */
    private static Set<String> filesIn(Path folder, Collection<String> entries) {
        def found = [] as Set
        entries.findAll { present(folder.resolve(it)) }.each { collectFiles(folder.resolve(it), it, found) }
        return found
    }

    private static void collectFiles(Path path, String name, Set<String> found) {
        if (isLink(path) || !path.isDirectory()) {
            found << name
        }
        else {
            path.eachFile { collectFiles(it, name + '/' + it.name.replace('/', ''), found) } // a bucket's folders may end in one
        }
    }

    private static boolean present(Path path) {
        return isLink(path) || path.exists()
    }

    private static boolean isLink(Path path) {
        return path.scheme == 'file' && Files.isSymbolicLink(path)
    }

    private static boolean same(Map<String, Path> files, Path outdir) {
        return inParallel(files.keySet().toList()) { name ->
            def copy = outdir.resolve(name)
            copy.exists() && copy.size() == files[name].size()
        }.every()
    }

    /** File by file, since a folder may hold others. */
    private static void move(Collection<String> names, Path source, Path target) {
        inParallel(names.toList()) { name -> source.resolve(name).moveTo(prepared(target.resolve(name))) }
        def folders = names.collectMany { name -> name.findIndexValues { it == '/' }.collect { name.take(it as int) } } as TreeSet
        folders.descendingSet().each { name ->
            def folder = source.resolve(name)
            if (folder.exists() && Files.list(folder).withCloseable { it.findAny().isEmpty() }) {
                folder.deleteDir()
            }
        }
    }

    private static Path prepared(Path file) {
        // An object store needs no folders, and refuses to make a bucket's root.
        if (file.scheme !in ['s3', 'gs', 'az']) {
            file.parent.mkdirs()
        }
        return file
    }

    private static List inParallel(List items, Closure work) {
        def pool = Executors.newFixedThreadPool(TRANSFERS)
        try {
            return pool.invokeAll(items.collect { item -> { -> work(item) } as Callable })*.get()
        }
        finally {
            pool.shutdown()
        }
    }
}
