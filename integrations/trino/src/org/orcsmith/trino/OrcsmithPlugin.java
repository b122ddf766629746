package org.orcsmith.trino;

import io.trino.plugin.base.Versions;
import io.trino.spi.Plugin;
import io.trino.spi.classloader.ThreadContextClassLoader;
import io.trino.spi.connector.Connector;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorFactory;
import java.util.List;
import java.util.Map;

/** What Trino loads. */
public final class OrcsmithPlugin implements Plugin, ConnectorFactory {
  @Override
  public Iterable<ConnectorFactory> getConnectorFactories() {
    return List.of(this);
  }

  @Override
  public String getName() {
    return "orcsmith";
  }

  @Override
  public Connector create(String catalog, Map<String, String> properties, ConnectorContext context) {
    Versions.checkStrictSpiVersionMatch(context, this);
    ThreadContextClassLoader loader = new ThreadContextClassLoader(getClass().getClassLoader());
    try (loader) {
      Settings settings = Settings.of(properties);
      return new OrcsmithConnector(settings, new FileSystems(catalog, settings.fileSystems(), context), context);
    }
  }
}
