"""Where the bundled application starts."""

import sys
from pathlib import Path

if sys.argv[1:2] == ["--decode-frames"]:
    from jawplan.files.dicom.decoder import serve

    serve(Path(sys.argv[2]))
else:
    from jawplan_app.command_line import main

    sys.exit(main())
