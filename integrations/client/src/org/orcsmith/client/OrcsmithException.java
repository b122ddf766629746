package org.orcsmith.client;

/** A failure to get an answer from the server. The message names the cause and the fix. */
public final class OrcsmithException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final int status;

  OrcsmithException(int status, String message, Throwable cause) {
    super(message, cause);
    this.status = status;
  }

  /** Returns the HTTP status of the reply, or 0 if there was none to use. */
  public int status() {
    return status;
  }
}
