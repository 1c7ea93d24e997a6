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
 * Results appear whole or not at all, and an earlier run is set aside, never overwritten, as under `epiloom run`.
 * `publishDir` would mix the runs. This works on object stores too, where a folder cannot be renamed.
 */
class Publish {

    static final String RECORD = 'run.json' // the last file in and the first out
    static final int TRANSFERS = 32
    static final long MOST_COPIED = 1_000_000_000 // bytes; a biobank's results take longer to copy than to compute
    static final DateTimeFormatter STAMP = DateTimeFormatter.ofPattern("yyyy-MM-dd'T'HHmmss.SSSSSS")

    /** `files` holds each result by its name in `outdir`. */
    static void replace(Map<String, Path> files, Path outdir, String session) {
        def record = outdir.resolve(RECORD)
        def names = files.keySet().toList() - RECORD
        if (record.exists() && record.text == files[RECORD].text && same(files, outdir)) {
            return
        }
        // In an object store a move is a copy, so a folder to wait in would only double the work.
        def local = outdir.scheme == 'file'
        def ready = outdir.resolve(".unfinished-${session}")
        if (local) {
            ready.deleteDir() // left by a run that was killed
            copy(files, names, ready)
        }
        def earlier = outdir.resolve('.earlier/' + STAMP.format(ZonedDateTime.now(ZoneOffset.UTC)))
        def old = tops(listed(outdir) + names).findAll { outdir.resolve(it).exists() }
        ((record.exists() ? [RECORD] : []) + old).each { name -> move(outdir.resolve(name), earlier.resolve(name)) }
        if (local) {
            (tops(names) + RECORD).each { name -> move(ready.resolve(name), outdir.resolve(name)) }
            ready.deleteDir()
        }
        else {
            copy(files, names, outdir)
        }
    }

    private static void copy(Map<String, Path> files, List<String> names, Path folder) {
        def local = [folder, files[RECORD]].every { it.scheme == 'file' }
        def large = local && inParallel(names) { files[it].size() }.sum(0L) > MOST_COPIED
        inParallel(names) { name ->
            def target = prepared(folder.resolve(name))
            if (!(large && linked(files[name], target))) {
                files[name].copyTo(target)
            }
        }
        files[RECORD].copyTo(prepared(folder.resolve(RECORD)))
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

    /** The files that the run in this folder says it wrote. Anything else there is the user's. */
    private static List<String> listed(Path folder) {
        def record = folder.resolve(RECORD)
        try {
            def parsed = record.exists() ? new JsonSlurperClassic().parseText(record.getText('UTF-8')) : null
            return parsed instanceof Map && parsed.outputs instanceof Map ? parsed.outputs.keySet().toList() : []
        }
        catch (JsonException | IllegalArgumentException ignored) {
            return []
        }
    }

    private static List<String> tops(List<String> files) {
        return files.collect { it.split('/')[0] }.unique() - ['', '.', '..']
    }

    private static boolean same(Map<String, Path> files, Path outdir) {
        return inParallel(files.keySet().toList()) { name ->
            def copy = outdir.resolve(name)
            copy.exists() && copy.size() == files[name].size()
        }.every()
    }

    private static void move(Path from, Path to) {
        if (from.scheme == 'file' || !from.isDirectory()) {
            from.moveTo(prepared(to))
            return
        }
        def files = []
        from.eachFileRecurse { if (!it.isDirectory()) files << it }
        inParallel(files) { path -> path.moveTo(prepared(to.resolve(from.relativize(path).toString()))) }
        if (from.exists()) {
            from.deleteDir()
        }
    }

    private static Path prepared(Path file) {
        file.parent.mkdirs()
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
