package org.orcsmith.trino;

import io.airlift.units.Duration;
import java.util.HashMap;
import java.util.Map;
import org.orcsmith.client.Server;

/**
 * A catalog's properties.
 *
 * @param fileSystems the properties that are not ours. Trino refuses any that no file system takes.
 */
record Settings(Server server, Duration dynamicFilterWait, Map<String, String> fileSystems) {
  private static final String SERVER = "orcsmith.server";
  private static final String TOKEN = "orcsmith.token";
  private static final String WAIT = "orcsmith.dynamic-filtering.wait-timeout";

  static Settings of(Map<String, String> properties) {
    Map<String, String> rest = new HashMap<>(properties);
    if (!rest.containsKey(SERVER)) {
      throw new IllegalArgumentException("set " + SERVER + " to the address of `orcsmith serve`, such as http://localhost:8480");
    }
    Server server = new Server(rest.remove(SERVER), rest.remove(TOKEN), TOKEN);
    String wait = rest.remove(WAIT);
    try {
      return new Settings(server, Duration.valueOf(wait == null ? "1s" : wait), rest);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(WAIT + " must be a time such as 500ms or 2s", e);
    }
  }
}
