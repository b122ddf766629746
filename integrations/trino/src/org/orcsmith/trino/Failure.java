package org.orcsmith.trino;

import io.trino.spi.ErrorCode;
import io.trino.spi.ErrorCodeSupplier;
import io.trino.spi.ErrorType;
import io.trino.spi.TrinoException;
import java.net.HttpURLConnection;
import java.util.function.Supplier;
import org.orcsmith.client.OrcsmithException;

/** The connector's error codes. Only add to the end, as their order gives their numbers. */
enum Failure implements ErrorCodeSupplier {
  ORCSMITH_SERVER_ERROR(ErrorType.EXTERNAL),
  ORCSMITH_BAD_REQUEST(ErrorType.USER_ERROR),
  ORCSMITH_READ_ERROR(ErrorType.EXTERNAL);

  /** Trino leaves the codes from here on to other people's plugins. */
  private static final int FIRST_CODE = 0x7F71_0000;

  private final ErrorCode code;

  Failure(ErrorType type) {
    code = new ErrorCode(FIRST_CODE + ordinal(), name(), type);
  }

  @Override
  public ErrorCode toErrorCode() {
    return code;
  }

  /** Calls the server. Trino would report any exception but its own as a bug. */
  static <T> T ask(Supplier<T> call) {
    try {
      return call.get();
    } catch (OrcsmithException e) {
      Failure failure = e.status() == HttpURLConnection.HTTP_BAD_REQUEST ? ORCSMITH_BAD_REQUEST : ORCSMITH_SERVER_ERROR;
      throw new TrinoException(failure, e.getMessage(), e);
    }
  }

  static TrinoException reading(Exception e) {
    return e instanceof TrinoException known ? known : new TrinoException(ORCSMITH_READ_ERROR, e.getMessage(), e);
  }
}
