package org.orcsmith.trino;

import com.google.inject.Injector;
import com.google.inject.Module;
import io.airlift.bootstrap.Bootstrap;
import io.airlift.bootstrap.LifeCycleManager;
import io.opentelemetry.api.OpenTelemetry;
import io.opentelemetry.api.trace.Tracer;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.TrinoFileSystemFactory;
import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.TrinoInputFile;
import io.trino.filesystem.local.LocalInputFile;
import io.trino.filesystem.manager.FileSystemModule;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorSession;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.orcsmith.client.Storage;

/** Trino's own file systems, set up as its Hive connector does. */
final class FileSystems {
  private final TrinoFileSystemFactory factory;
  private final LifeCycleManager lifeCycle;

  FileSystems(String catalog, Map<String, String> properties, ConnectorContext context) {
    Module tracing = binder -> {
      binder.bind(OpenTelemetry.class).toInstance(context.getOpenTelemetry());
      binder.bind(Tracer.class).toInstance(context.getTracer());
    };
    Injector injector =
        new Bootstrap(tracing, new FileSystemModule(catalog, context.getNodeManager(), context.getOpenTelemetry()))
            .doNotInitializeLogging()
            .setRequiredConfigurationProperties(properties)
            .initialize();
    factory = injector.getInstance(TrinoFileSystemFactory.class);
    lifeCycle = injector.getInstance(LifeCycleManager.class);
  }

  /** Returns the stores as the session's user sees them. */
  Storage storage(ConnectorSession session) {
    return new SessionStorage(factory.create(session));
  }

  void stop() {
    lifeCycle.stop();
  }

  private record SessionStorage(TrinoFileSystem remote) implements Storage {
    @Override
    public void read(String location, long fileSize, long position, byte[] buffer, int offset, int length)
        throws IOException {
      // Giving the size saves a HEAD request.
      TrinoInputFile file =
          isLocal(location) ? new LocalInputFile(new File(location)) : remote.newInputFile(Location.of(location), fileSize);
      try (TrinoInput input = file.newInput()) {
        input.readFully(position, buffer, offset, length);
      }
    }

    @Override
    public long size(String location) throws IOException {
      return isLocal(location) ? Files.size(Path.of(location)) : remote.newInputFile(Location.of(location)).length();
    }

    // Hadoop's local file system would refuse a colon in a name, and look for a checksum file at each read.
    private static boolean isLocal(String location) {
      return location.startsWith("/");
    }
  }
}
