// Fanning out in batches, so that start-up is a small part of a task, and gathering again.

// `collect`, for work that mostly waits: on an object store, every question about a file is a request.
def inParallel(items, work) {
    def pool = java.util.concurrent.Executors.newFixedThreadPool(32)
    def futures = items.collect { item -> java.util.concurrent.CompletableFuture.supplyAsync({ -> work.call(item) }, pool) }
    pool.shutdown()
    return futures.collect { future -> future.join() }
}

// [batch, items] in order, each of about `limit` bytes. `sizes` holds the items' bytes.
def batched(items, sizes, limit) {
    if (!items) {
        return []
    }
    def perBatch = Math.max(1d, limit * items.size() / Math.max(1d, sizes.sum() as double))
    def count = Math.ceil(items.size() / perBatch)
    def groups = items.collate(Math.ceil(items.size() / count) as int)
    return groups.indexed().collect { index, group -> [[number: index + 1, of: groups.size()], group] }
}

def fileBatches(files, limit) {
    def ordered = files.toSorted { path -> path.name }
    return batched(ordered, inParallel(ordered) { path -> path.size() }, limit)
}

// [batch, item] for each item.
def numbered(items) {
    return items.indexed().collect { index, item -> [[number: index + 1, of: items.size()], item] }
}

def blockBytes(options) {
    return 1e6d * (options.task_mb == null ? 1000 : options.task_mb.toString().toDouble())
}

// A byte of a sample takes more work than a byte of a block, and a byte of a compressed file more again.
def sampleBytes(options) {
    return blockBytes(options) / 2
}

def fileBytes(options) {
    return blockBytes(options) / 10
}

// One item, [files], once the channel has ended.
def together(outputs) {
    return outputs.flatMap { files -> files }.toList().map { files -> [files] }
}

// From [batch, files] to one list of them all, and to nothing if a batch was lost.
def whole(outputs) {
    return gathered(outputs.map { batch, files -> ['all', batch, files] }).map { row -> row[1].collectMany { files -> files } }
}

// From each batch's [batch, pieces] to [batch, pieces] for each key that the pieces' names begin with.
def regrouped(outputs) {
    return whole(outputs).flatMap { pieces -> numbered(pieces.groupBy { piece -> piece.simpleName }.sort().values().toList()) }
}

// From an output of parts and their pieces to [batch, part, pieces].
def withParts(parts, pieces) {
    return parts.flatMap { paths -> numbered(paths.toSorted { path -> path.name }) }.join(regrouped(pieces))
}

// From [key, batch, file] to [key, files], as soon as a key's batches are all there, and never if one was lost.
def gathered(outputs) {
    return outputs
        .map { key, batch, path -> [groupKey(key, batch.of), path] }
        .groupTuple()
        .map { key, paths -> [key.getGroupTarget(), paths.toSorted { path -> path.toString() }] }
}
