import java.net.URI;
import java.nio.file.Path;
import nextflow.file.FileSystemPathFactory;

/** Gives the tests' Nextflow s3:// paths from Amazon's file system, where a user's has the plugin nf-amazon. */
public class S3Paths extends FileSystemPathFactory {
    @Override
    protected Path parseUri(String uri) {
        return uri.startsWith("s3://") ? Path.of(URI.create(uri)) : null;
    }

    @Override
    protected String toUriString(Path path) {
        return path.getFileSystem().provider().getScheme().equals("s3") ? path.toUri().toString() : null;
    }

    @Override
    protected String getBashLib(Path target) {
        return null;
    }

    @Override
    protected String getUploadCmd(String source, Path target) {
        return null;
    }
}
