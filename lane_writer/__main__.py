from lane_writer.cli import main

raise SystemExit(main())
